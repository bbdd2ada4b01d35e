# shellcheck shell=bash
# A real Laravel app for a script. Source service.sh first.

# install_laravel_app: makes the app in $TEST_APP, with the package installed as docs/laravel.md says.
# Sets $laravel to the folder of Debian's packages, and ${php[@]} to a PHP that finds them.
install_laravel_app() {
  local package=$ROOT/clients/laravel release=${DEBIAN_RELEASE:-trixie}
  { have php && have composer && [ "$(php -m | grep -cxE 'curl|dom|mbstring|pdo_sqlite')" = 4 ]; } ||
    apt_install php-cli php-curl php-mbstring php-sqlite3 php-xml composer ||
    die "install Composer, and PHP 8.2 or newer with curl, mbstring, sqlite3 and xml"

  export COMPOSER_ALLOW_SUPERUSER=1 COMPOSER_HOME=$WORK/composer TEST_APP=$WORK/app
  composer --quiet --working-dir "$package" validate --strict
  mkdir -p "$TEST_APP"/{bootstrap/cache,storage}
  touch "$TEST_APP"/{.env,storage/app.sqlite}
  cp -r "$package"/tests/app/{composer.json,config} "$TEST_APP"
  composer --quiet --working-dir "$TEST_APP" config repositories.agent-loops path "$package"
  composer --quiet --working-dir "$TEST_APP" require agent-loops/laravel:@dev

  laravel=$CACHE/laravel-$release
  if ! is_installed "$laravel" "$release"; then
    say "Fetching Laravel from Debian $release"
    "$ROOT/scripts/fetch-laravel" "$release" "$laravel"
    mark_installed "$laravel" "$release"
  fi
  [ "$release" = trixie ] || conda_env php 'php>=8.4' || die "Laravel from $release needs conda-forge's PHP"
  # shellcheck disable=SC2034 # For the caller.
  php=(php -d "include_path=$laravel/root/usr/share/php")
}
