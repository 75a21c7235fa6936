"""What the services share: logs, problem documents, request bodies and gunicorn."""
