# shellcheck shell=bash
# The services lane runs this in a copy of its directory, with a network of its own.
set -euo pipefail

# expect PATTERN FLAG... does a run that must succeed, print a match, and leave no port held.
expect() {
	local pattern=$1 status=0
	shift
	echo "+ proctree run $*"
	proctree run --fail-on-leak --timeout 3m "$@" >output 2>&1 </dev/null || status=$?
	if [ $status != 0 ] || ! grep -Pzq -- "$pattern" output || [ -n "$(ss -Hltn)" ]; then
		cat output
		ss -ltnp
		echo "failed: got status $status; want 0, a match for $pattern, and no listener" >&2
		exit 1
	fi
}

expect '(?s)\[npm run dev\] +VITE .*<title>served' --with 'npm run dev' --ready http://localhost:5173/ -- curl -sf localhost:5173
expect '<title>served' --with 'npm run dev' --ready 'log:Local: +http' -- curl -sf localhost:5173

# Vite 4 answers 404 to a client that sends no Accept.
expect '<title>served' --with 'node node_modules/vite4/bin/vite.js' --ready http://localhost:5173/ -- curl -sf localhost:5173

# esbuild exits when its stdin ends. npm's echo of this script has the word that is waited for.
expect '<title>served' --with 'npm run echoes' --ready log:Local -- sh -c 'curl -sf 127.0.0.1:8000 && sleep 1 && curl -sf 127.0.0.1:8000'

export PGDATA=$PWD/data PGHOST=$PWD PGDATABASE=postgres
expect '(?s)\[psql\] INSERT 0 1.*\n42\n.*is shut down.*\[pg_controldata\] [^\n]*state: +shut down\n' \
	--before 'initdb --no-sync --auth trust' \
	--with "postgres -F -k $PWD" --ready tcp:5432 --ready "unix:.s.PGSQL.5432" --ready cmd:pg_isready \
	--before 'psql -c "create table t (n int)" -c "insert into t values (42)"' \
	--after 'pg_controldata' -- psql -Atc 'select n from t'

# A step may leave its server running, to be stopped with the rest.
expect '(?s)\n42\n.*is shut down' --before "pg_ctl start --no-wait -o '-F -k $PWD'" --ready cmd:pg_isready -- psql -Atc 'select n from t'
