"""As much of S3 as the store uses, in memory, with a switch that refuses deletes as AWS does."""

import contextlib
import re
import threading

from werkzeug import Request, Response
from werkzeug.serving import make_server


class Bucket:
    def __init__(self):
        self.objects, self.refuses = {}, False

    def answer(self, request):
        key = request.path.partition("/doxa/")[2]
        if "delete" in request.args:
            return self._delete(re.findall("<Key>(.*?)</Key>", request.get_data(as_text=True)))
        if not key:
            return self._list(request.args.get("prefix", ""), request.args.get("delimiter"))
        if request.method == "PUT":
            self.objects[key] = request.get_data()
        if key not in self.objects:
            return Response("<Error><Code>NoSuchKey</Code></Error>", 404)
        body = b"" if request.method == "PUT" else self.objects[key]
        return Response(body, headers={"ETag": '"0"'})

    def _delete(self, keys):
        """A refusal is a 200, with an error for each key."""
        if self.refuses:
            parts = [f"<Error><Key>{key}</Key><Code>AccessDenied</Code></Error>" for key in keys]
        else:
            parts = [f"<Deleted><Key>{key}</Key></Deleted>" for key in keys]
            for key in keys:
                self.objects.pop(key, None)
        return Response(f"<DeleteResult>{''.join(parts)}</DeleteResult>")

    def _list(self, prefix, delimiter):
        parts = set()
        for key, data in list(self.objects.items()):
            folder, slash, _ = key[len(prefix) :].partition("/")
            if key.startswith(prefix) and delimiter and slash:
                parts.add(f"<CommonPrefixes><Prefix>{prefix}{folder}/</Prefix></CommonPrefixes>")
            elif key.startswith(prefix):
                parts.add(f"<Contents><Key>{key}</Key><Size>{len(data)}</Size></Contents>")
        count = f"<KeyCount>{len(parts)}</KeyCount>"
        return Response(f"<ListBucketResult>{count}{''.join(sorted(parts))}</ListBucketResult>")


@contextlib.contextmanager
def serving():
    """The bucket, and the settings that make it doxa's store."""
    bucket = Bucket()
    server = make_server("127.0.0.1", 0, Request.application(bucket.answer), threaded=True)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    settings = {
        "AWS_ENDPOINT_URL": f"http://127.0.0.1:{server.port}",
        "AWS_ACCESS_KEY_ID": "doxa",
        "AWS_SECRET_ACCESS_KEY": "doxa",
        "AWS_EC2_METADATA_DISABLED": "true",
        "DOXA_STORE_URL": "s3://doxa/lab",
    }
    try:
        yield bucket, settings
    finally:
        server.shutdown()
