import msgspec
import pytest
from cryptography.hazmat.primitives.asymmetric.x25519 import X25519PrivateKey
from hypothesis import given
from hypothesis import strategies as st

from wideep.edge.admin.signing import envelope, keys
from wideep.edge.admin.signing.envelope import Refusal, RequestHeader, Seal
from wideep.edge.admin.signing.gate import FRESH_S, MAX_TRANSFERS, Exchange, Gate

KEY, TOPIC = keys.new_key(), "wideep/home/gateway/request/where"


class Door:
    """A gate, with a clock that the test moves."""

    def __init__(self):
        self.now_s = 1000.5
        self.gate = Gate([keys.new_key().public_key(), KEY.public_key()], lambda: self.now_s)

    def request(self, body, request_id="a", part_bytes=256):
        greeting, own = self.gate.greet(RequestHeader()), X25519PrivateKey.generate()
        public = own.public_key().public_bytes_raw()
        return [
            envelope.sign(
                KEY,
                TOPIC,
                RequestHeader(1, request_id, greeting.nonce, public, len(body), at, len(part)),
                part,
            )
            for at, part in Seal(own, greeting.key, request_id).parts(body, part_bytes, answer=False)
        ]

    def admit(self, payload):
        try:
            return self.gate.admit(TOPIC, envelope.request_header(payload), payload, 1 << 20)
        except Refusal as refusal:
            return refusal.reason


@given(st.binary(max_size=2000), st.integers(1, 600))
def test_any_body_arrives_as_it_was_sent(body, part_bytes):
    door = Door()
    *receipts, last = map(door.admit, door.request(body, part_bytes=part_bytes))
    assert last.body == body
    assert [one.received for one in receipts] == list(range(part_bytes, len(body), part_bytes))


@given(st.floats(0, 3 * FRESH_S), st.floats(0, 3 * FRESH_S))
def test_a_request_is_admitted_once_at_most_whenever_its_copies_come(first_s, second_s):
    door = Door()
    (request,) = door.request(b"body")
    door.now_s += first_s
    first = door.admit(request)
    door.now_s += second_s
    assert isinstance(first, Exchange) if 1000.5 + first_s < 1000 + FRESH_S else first == "stale"
    assert door.admit(request) in ("repeated", "stale")


@given(st.data())
def test_no_change_to_a_request_is_admitted(data):
    door = Door()
    (request,) = door.request(b"body")
    start = data.draw(st.integers(0, len(request) - 1))
    end = data.draw(st.integers(start, len(request)))
    spoiled = request[:start] + data.draw(st.binary(max_size=8)) + request[end:]
    if spoiled != request:
        assert isinstance(door.admit(spoiled), str)
    assert door.admit(request).body == b"body"


@given(
    st.dictionaries(st.sampled_from(RequestHeader.__struct_fields__), st.integers() | st.text() | st.none())
)
def test_any_signed_header_is_refused_without_a_fault(fields):
    door = Door()
    header = envelope.request_header(door.request(b"body")[0])
    changed = msgspec.structs.replace(header, **fields)
    assert isinstance(door.admit(envelope.sign(KEY, TOPIC, changed, b"not sealed at all..!")), str)


@pytest.mark.parametrize("abandon", ["silence", "newer"])
def test_an_abandoned_transfer_gives_up_its_memory(abandon):
    door = Door()
    first, second = door.request(bytes(300))
    door.admit(first)
    door.now_s += FRESH_S + 1 if abandon == "silence" else 1
    for number in range(MAX_TRANSFERS if abandon == "newer" else 0):
        door.admit(door.request(bytes(300), str(number))[0])
    assert door.admit(second) == "incomplete"


def test_a_slow_transfer_outlives_its_nonce():
    door = Door()
    for part in door.request(bytes(2000)):
        last = door.admit(part)
        door.now_s += FRESH_S / 2
    assert last.body == bytes(2000)
