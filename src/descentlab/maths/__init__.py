"""The formulas that a learner reads: the model, the losses and their derivatives."""
