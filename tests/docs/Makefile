# Always out of date, so that each `make` calls the compiler.
.PHONY: program
program:
	$(CC) -O2 -c main.c
	$(CC) main.o -o program
