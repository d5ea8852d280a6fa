"""The perceptron in its primal and dual forms, its mistake bound, and gradient descent."""
