"""The installed libfpgalease, as a Python program that embeds it would call it."""

import ctypes
import json
from typing import Any

LIBRARY = "/run/fpgalease-test/lib/libfpgalease.so.0"


class Library:
    def __init__(self, config: object = None) -> None:
        self.c = ctypes.CDLL(LIBRARY)
        self.c.fpgalease_new.restype = self.c.fpgalease_request_new.restype = ctypes.c_void_p
        for name in ("code_name", "error_message", "result_json"):
            getattr(self.c, f"fpgalease_{name}").restype = ctypes.c_char_p
        path = str(config).encode() if config else None
        self.handle = ctypes.c_void_p(self.c.fpgalease_new(path))

    def call(self, command: str, **flags: object) -> tuple[str, Any]:
        """The code's name, and the result or else the error's message."""
        request, result = ctypes.c_void_p(self.c.fpgalease_request_new()), ctypes.c_void_p()
        for key, value in flags.items():
            self.c.fpgalease_request_add(request, key.encode(), str(value).encode())
        code = self.c.fpgalease_command(self.handle, command.encode(), request,
                                        ctypes.byref(result))
        answer = (self.c.fpgalease_error_message(self.handle).decode() if code
                  else json.loads(self.c.fpgalease_result_json(result)))
        self.c.fpgalease_request_free(request)
        self.c.fpgalease_result_free(result)
        return self.c.fpgalease_code_name(code).decode(), answer

    def ok(self, command: str, **flags: object) -> Any:
        code, answer = self.call(command, **flags)
        assert code == "ok", answer
        return answer
