import subprocess
import sys


def output_of(program):
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True, timeout=60)
    return done.stdout + done.stderr


def test_a_second_ctrl_c_does_not_disturb_the_cleaning_up():
    program = """if True:
        import signal
        from eros.cli.running import run
        from eros.runtime.tasks import sleep

        async def main(reactor):
            try:
                signal.raise_signal(signal.SIGINT)
                await sleep(reactor, 50)
            finally:
                signal.raise_signal(signal.SIGINT)
                await sleep(reactor, 0.01)
                print("clean")

        signal.signal(signal.SIGINT, signal.default_int_handler)
        try:
            run(main)
        except KeyboardInterrupt:
            pass"""
    assert output_of(program) == "clean\n"


def test_a_step_of_the_system_s_clock_moves_no_timer():
    program = """if True:
        import time
        from eros.runtime.daemon import steady_reactor

        reactor, true_time = steady_reactor(), time.time
        reactor.callLater(1000, print, "early")
        reactor.callLater(0.05, reactor.stop)
        time.time = lambda: true_time() + 86400
        reactor.run()
        print(abs(reactor.seconds() - true_time()) < 60)"""
    assert output_of(program) == "True\n"
