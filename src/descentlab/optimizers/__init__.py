"""The tables of optimisers and schedules, and users' own."""
