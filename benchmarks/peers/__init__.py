"""The peers' sides. Each runs in the peer's own interpreter, and none imports sdtjax."""
