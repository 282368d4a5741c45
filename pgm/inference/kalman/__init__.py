"""Numbers over time: the Kalman filter and smoother, and their place beside discrete variables."""
