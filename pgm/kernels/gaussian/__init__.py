"""The kernel for the marginals of Gaussian networks, and the constants that steer their work."""
