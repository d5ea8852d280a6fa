"""`python -m trivium` is the `trivium` command."""

from trivium.cli.app import main

raise SystemExit(main())
