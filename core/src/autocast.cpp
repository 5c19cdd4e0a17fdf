#include <spoolgrad/core/autocast.h>
