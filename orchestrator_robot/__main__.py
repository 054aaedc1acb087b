from orchestrator_robot.cli import main

raise SystemExit(main())
