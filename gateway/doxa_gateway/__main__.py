from doxa.server.http.serving import serve
from doxa.server.preload import preload
from doxa_gateway.app import create_app
from doxa_gateway.slots import THREADS

serve(create_app, "gateway", processes=2, threads=THREADS, preload=preload)
