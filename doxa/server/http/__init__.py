"""Flask and gunicorn, as each HTTP service uses them."""
