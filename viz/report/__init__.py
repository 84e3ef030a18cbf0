"""What every report is made of: sections, figures and the page."""
