from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from ebbing.signing.key_encryption import is_weak, seal, unseal


def test_only_the_right_key_and_context_open_an_unaltered_secret():
    other = Ed25519PrivateKey.generate()
    for seed in range(32):  # about half of all public keys have their sign bit set
        key = Ed25519PrivateKey.from_private_bytes(bytes([seed]) * 32)
        sealed = seal(b"secret", key.public_key(), b"context")
        assert (unseal(sealed, key, b"context"), is_weak(key.public_key())) == (b"secret", False)
        assert unseal(sealed, other, b"context") is unseal(sealed, key, b"elsewhere") is None
        assert unseal(sealed[:-1], key, b"context") is unseal(b"", key, b"context") is None
