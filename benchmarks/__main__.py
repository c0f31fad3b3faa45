"""Every interface, and then the peers that are installed: python -m benchmarks"""

import sys

from benchmarks import against_peers, interfaces

options = against_peers.parse_options()
interfaces.main(["--scales", "0.1"] if options.quick else [])
print()
sys.exit(against_peers.main(options))
