from doxa.service.server import serve
from doxa_embedding.app import create_app

serve(create_app, "embedding")
