from rootscreen_plugin.cli.main import main

main()
