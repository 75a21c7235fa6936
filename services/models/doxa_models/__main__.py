from doxa.server.http.serving import serve
from doxa.server.preload import preload
from doxa_models.app import create_app

serve(create_app, "models", preload=preload)
