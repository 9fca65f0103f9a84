from keyring.backend import KeyringBackend
from keyring.errors import KeyringLocked


class LockableKeyring(KeyringBackend):
    priority = 0

    def __init__(self):
        super().__init__()
        self.entries = {}
        self.locked = False

    def get_password(self, service, username):
        self._check_unlocked()
        return self.entries.get((service, username))

    def set_password(self, service, username, password):
        self._check_unlocked()
        self.entries[service, username] = password

    def delete_password(self, service, username):
        self._check_unlocked()
        del self.entries[service, username]

    def _check_unlocked(self):
        if self.locked:
            raise KeyringLocked("Failed to unlock the collection!")
