"""What a fit found, as data: inference, scores, intervals, prediction and the model file."""
