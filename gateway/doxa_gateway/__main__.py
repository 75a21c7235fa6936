from doxa.service.preload import preload
from doxa.service.server import serve
from doxa_gateway.app import create_app
from doxa_gateway.jobs import THREADS

serve(create_app, "gateway", processes=2, threads=THREADS, preload=preload)
