"""PHP behind nginx, set up as etc/nginx/examples/php.conf says."""

import re
from glob import glob
from pathlib import Path

from tests.support.daemons import listening
from tests.support.gateway import NGINX
from tests.support.parts import free_port, program


def php_fpm(daemons, home, **environment):
    """`hits()` lists the targets that PHP has been run for."""
    port, log = free_port(), home / "php-hits"
    log.touch()
    (home / "log.php").write_text(
        f"""<?php file_put_contents('{log}', $_SERVER['REQUEST_URI'] . "\\n", FILE_APPEND);"""
    )
    settings = [
        f"[global]\nerror_log = {home}/fpm.log",
        f"[www]\nlisten = 127.0.0.1:{port}\npm = static\npm.max_children = 2",
        f"php_admin_value[auto_prepend_file] = {home}/log.php",
        *(f"env[{name}] = {value}" for name, value in environment.items()),
    ]
    (home / "fpm.conf").write_text("\n".join(settings) + "\n")
    name = max((Path(path).name for path in glob("/usr/sbin/php-fpm*")), default="php-fpm")
    fpm = daemons.start(program(name), "--nodaemonize", "--allow-to-run-as-root", "-y", home / "fpm.conf")
    daemons.callback(fpm.stop)  # Killed, it would leave its workers behind.
    fpm.wait_for(lambda: listening(port, "tcp"))
    fpm.port, fpm.hits = port, lambda: log.read_text().splitlines()
    return fpm


def example_lines(form, gateway_port, fpm):
    """What the example has in its server block, with nothing changed but addresses and paths."""
    block = (NGINX / "examples" / "php.conf").read_text().partition("server {")[2].rpartition("}")[0]
    block = re.sub(r"(?m)^ *(listen|server_name|root) .*", "", block)
    for shipped, ours in {
        "include eros/by-user-agent.conf;": (NGINX / form).read_text(),
        "127.0.0.1:2180": f"127.0.0.1:{gateway_port}",
        "eros/divert.conf": f"{NGINX}/divert.conf",
        "fastcgi.conf": "/etc/nginx/fastcgi.conf",
        "unix:/run/php/php-fpm.sock": f"127.0.0.1:{fpm.port}",
    }.items():
        assert shipped in block
        block = block.replace(shipped, ours)
    return block
