"""The compliance desk: requests, holds, access reports and backups."""
