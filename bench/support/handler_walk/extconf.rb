# frozen_string_literal: true

require "mkmf"

have_library("rt", "timer_create")
create_makefile("handler_walk")
