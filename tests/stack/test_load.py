import socket
from concurrent.futures import ThreadPoolExecutor

from tests import samples


def test_a_hundred_clients_submit_and_wait_at_once(stack):
    body = samples.as_json(samples.estimates())

    def client(_):
        answer = stack.request("POST", "/v1/analyses/loocv/jobs", json=body)
        statuses, path = [answer.status], answer.headers["Location"]
        while answer.json()["state"] in ("queued", "running"):
            answer = stack.request("GET", path, headers={"Prefer": "wait=60"})
            statuses.append(answer.status)
        return answer.json()["state"], max(statuses)

    with ThreadPoolExecutor(100) as pool:
        assert set(pool.map(client, range(100))) == {("succeeded", 202)}


def test_waiting_clients_leave_room_for_others(stack):
    """More wait than the gateway has threads. The job ends only if the cancellation gets in."""
    job = stack.client.submit("clustering", **samples.endless())
    poll = f"GET /v1/jobs/{job.id} HTTP/1.1\r\nHost: doxa\r\nPrefer: wait=60\r\n"
    connections = [socket.create_connection(("127.0.0.1", stack.port)) for _ in range(600)]
    for connection in connections:
        connection.sendall(f"{poll}Authorization: Bearer {stack.token}\r\n\r\n".encode())
    assert stack.request("GET", "/healthz", timeout=40).status == 200
    assert job.cancel().state == "canceled"
    for connection in connections:
        with connection:
            assert connection.recv(12) == b"HTTP/1.1 200"
