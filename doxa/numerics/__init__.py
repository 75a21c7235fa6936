"""The kernel decorator, and the statistics that several analyses need."""
