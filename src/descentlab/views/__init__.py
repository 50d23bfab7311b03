"""Terminal tables, figures and the HTML report, drawn from plain records."""
