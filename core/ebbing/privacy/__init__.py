"""Privacy requests, holds, access reports and reports for auditors."""
