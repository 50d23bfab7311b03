"""What the spectrum predicts: curves, advice and learned schedules."""
