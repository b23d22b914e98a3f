"""The compiler's back end, in which LLVM turns IR into an object file. It runs only in a child process."""

import llvmlite.binding as llvm

from crftool.kernels.runtime.machine_code import MachineCode, Processor, target_machine


def emit(modules: list[str], symbol: str, processor: Processor) -> MachineCode:
    """Join the modules, and compile them into one object file that defines only that symbol."""
    machine = target_machine(processor)
    whole, *others = map(llvm.parse_assembly, modules)
    for module in others:
        whole.link_in(module)
    for each in (*whole.functions, *whole.global_variables):
        if not each.is_declaration and each.name != symbol:
            each.linkage = "internal"

    tuning = llvm.create_pipeline_tuning_options(speed_level=3)
    # The hot loops are short and vectorised by hand, so unrolling them would only cost time here.
    tuning.loop_unrolling = False
    builder = llvm.create_pass_builder(machine, tuning)
    builder.getModulePassManager().run(whole, builder)

    symbols = [*whole.functions, *whole.global_variables]
    assert not any(each.name.startswith("numba.dynamic") for each in symbols), "it holds an address"
    needs = [each.name for each in symbols if each.is_declaration and not each.name.startswith("llvm.")]
    return MachineCode([machine.emit_object(whole)], needs)
