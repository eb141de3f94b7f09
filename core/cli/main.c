/* The program. All of it is in the library, which modules share. */
#include "core/cli/cli.h"

int main(int count, char **arguments)
{
    return cli_main(count, arguments);
}
