from threadpoolctl import threadpool_limits

from doxa.server.http.serving import serve
from doxa_embedding.app import create_app

# A scan shares out the cores itself.
threadpool_limits(1)
serve(create_app, "embedding")
