from doxa.service.preload import preload
from doxa.service.server import serve
from doxa_models.app import create_app

serve(create_app, "models", preload=preload)
