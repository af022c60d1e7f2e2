from pzsl.cli import main

main()
