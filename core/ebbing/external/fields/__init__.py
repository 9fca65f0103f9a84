"""Making sense of a row's values: headings, dates, numbers and owners."""
