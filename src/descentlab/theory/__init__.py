"""Why a run goes as it does: advice by experiment, exact theory, and learned schedules."""
