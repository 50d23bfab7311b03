"""Defaults that the API, the command line and the page share."""

STEPS = 1000
TOLERANCE = 1e-10
#: Settings that each contestant gets to try.
TRIALS = 256
#: With minibatches, how many fresh seeds score a tuned contestant.
SCORING_SEEDS = 9
#: What each file may take when a class is graded.
GRADING_SECONDS, GRADING_MEGABYTES = 20, 1000
