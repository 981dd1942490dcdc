"""Next-token predictors, and sampling, scoring and suggesting written once on top of them."""
