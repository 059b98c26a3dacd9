"""Fits that take Newton steps, one pass each: logistic, softmax and Huber."""
