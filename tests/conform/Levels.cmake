# The quick level of the conformance suite, on the CPU and on the first Vulkan device.

# The sanitizers make it ten times slower, so they see a share.
add_test(NAME conform-quick COMMAND lockstep-cli conform --device cpu --junit conform-quick.xml
                                    --shard 1/$<IF:$<BOOL:${LOCKSTEP_QUICK_SANITIZE}>,16,1>)
set_tests_properties(conform-quick PROPERTIES PROCESSORS 2)

# A missing driver is a failure. lavapipe 22.3 may refuse `loop.long`, and nothing else.
function(lockstep_conform_on_vulkan name)
  add_test(NAME ${name} COMMAND lockstep-cli conform --device vulkan --threads 1 --junit ${name}.xml ${ARGN})
  set_tests_properties(${name} PROPERTIES COST 100 LABELS driver
                       FAIL_REGULAR_EXPRESSION "REFUSED ([^l]|l[^o]|lo[^o]|loop[^.]|loop.[^l])")
endfunction()

# lavapipe 22.3 compiles on one thread, so two processes share the level.
lockstep_conform_on_vulkan(conform-vulkan-1 --shard 1/2)
lockstep_conform_on_vulkan(conform-vulkan-2 --shard 2/2)

# lavapipe writes other code for each processor. This is that of an old one, whatever the machine's is.
lockstep_conform_on_vulkan(conform-vulkan-sse --seed 2 --programs 25
                           --op "round*,trunc*,floor*,ceil*,convert*,fma*,div*,sqrt*,mul_hi*,c?z*")
set_tests_properties(conform-vulkan-sse PROPERTIES ENVIRONMENT GALLIUM_OVERRIDE_CPU_CAPS=sse4.1)
