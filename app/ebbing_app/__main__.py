from ebbing_app.cli import main

main()
