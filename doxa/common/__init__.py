"""What several fields need alike: statistics, wording and result tables."""
