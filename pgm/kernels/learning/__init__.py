"""The kernels of learning and of naive Bayes."""
