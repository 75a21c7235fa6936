from doxa.analysis import load_science
from doxa.service.server import serve
from doxa_models.app import create_app

serve(create_app, "models", preload=load_science)
