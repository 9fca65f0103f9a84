"""Access reports (GDPR Articles 15 and 20): drafted, checked by an officer, and written for the requester."""
