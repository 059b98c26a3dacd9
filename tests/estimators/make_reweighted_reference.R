# Writes reweighted_reference.json. Run from the project's root, with FITLINE_DATA set.
real <- function(name) file.path(Sys.getenv("FITLINE_DATA"), "real", name)
houses <- read.csv("examples/houses.csv")
wine <- read.csv(real("winequality-red.csv"), sep = ";")
howell <- read.csv(real("howell_height_weight.csv"), sep = ";")
california <- na.omit(read.csv(real("california_housing.csv")))

huber <- function(fit) list(estimate = coef(fit), robust_scale = fit$s)
rlm <- function(...) MASS::rlm(..., acc = 1e-13, maxit = 2000)
logistic <- function(fit) {
  list(
    estimate = coef(fit), std_error = sqrt(diag(vcov(fit))), deviance = deviance(fit),
    null_deviance = fit$null.deviance, aic = AIC(fit), df_residual = fit$df.residual
  )
}
tight <- glm.control(1e-15, 100)
# glm's standard errors use the weights of its last step but one, so it is run again from its end.
twice <- function(fit) update(fit, start = coef(fit))

fits <- list(
  huber_houses = huber(rlm(price ~ ., houses)),
  huber_houses_weighted = huber(
    MASS::rlm(price ~ . - rooms, houses, weights = rooms, acc = 1e-13, maxit = 2000)
  ),
  huber_houses_no_intercept = huber(rlm(price ~ . - 1, houses)),
  huber_wine = huber(rlm(quality ~ ., wine)),
  huber_howell = huber(rlm(weight ~ ., howell)),
  huber_california = huber(rlm(median_house_value ~ ., california)),
  logistic_houses = logistic(twice(glm(factor(garden) ~ ., binomial, houses, control = tight))),
  logistic_houses_weighted = logistic(twice(
    glm(factor(garden) ~ . - rooms, binomial, houses, weights = rooms, control = tight)
  )),
  logistic_houses_no_intercept = logistic(twice(
    glm(factor(garden) ~ . - 1, binomial, houses, control = tight)
  ))
)
entry <- function(name, text) sprintf('"%s": %s', name, text)
numbers <- function(x) sprintf("[%s]", toString(sprintf("%.14g", x)))
object <- function(fit) sprintf("{%s}", toString(entry(names(fit), sapply(fit, numbers))))
lines <- paste(entry(names(fits), sapply(fits, object)), collapse = ",\n")
writeLines(c("{", lines, "}"), "tests/estimators/reweighted_reference.json")
