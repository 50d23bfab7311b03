"""What is minimised: a cost, its data, a start, and what is known of the optimum."""
