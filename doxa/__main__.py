from doxa.cli import main

main(prog_name="doxa")
